package printable

import "regexp"

// quotingErrors are the errors in which a YAML library repeats its input, each with a wording that does not.
var quotingErrors = []struct {
	pattern *regexp.Regexp
	plain   string
}{
	{regexp.MustCompile(`(?s)unknown anchor '.*`), "an alias has no anchor; put a value that begins with * in quotes"},
	{regexp.MustCompile(`(?s)(?:the )?anchor \S+ (?:value )?contains itself.*`), "an alias is inside its own anchor; write the value out"},
	{regexp.MustCompile("(?s)cannot (?:decode|unmarshal) \\S+ `.*"), "a value has the wrong type; correct it, or remove its tag"},
	{regexp.MustCompile(`(?s)(?:invalid map key:|unsupported map key of type).*`), "a key is not text; put a value that begins with { or [ in quotes"},
}

// WithoutYAMLValues rewords a message that ends in a YAML error, so that it repeats no value. The value may be a secret.
func WithoutYAMLValues(message string) string {
	for _, e := range quotingErrors {
		message = e.pattern.ReplaceAllLiteralString(message, e.plain)
	}
	return message
}
