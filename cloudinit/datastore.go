package cloudinit

// Datastore is the external datastore of a k3s, rke2 or external server. Its zero value is none.
type Datastore struct {
	Endpoint      string
	CA, Cert, Key []byte
}

// configure adds the datastore's keys to config, and returns the files that they name.
func (d Datastore) configure(config document) (files []File) {
	if d.Endpoint == "" {
		return nil
	}
	config.set("datastore-endpoint", quoted(d.Endpoint).node())
	add := func(key, name string, content []byte) {
		if len(content) > 0 {
			files = append(files, newFile(name, content))
			config.set(key, quoted(files[len(files)-1].Path).node())
		}
	}
	add("datastore-cafile", "datastore-ca.crt", d.CA)
	add("datastore-certfile", "datastore.crt", d.Cert)
	add("datastore-keyfile", "datastore.key", d.Key)
	return files
}
