-- The health of a ManagedNode, a ManagedNodeSet or a NodeGroup, as kstatus sees it. It needs none of Lua's libraries.
local status = obj.status or {}
if status.observedGeneration ~= obj.metadata.generation then
  return {status = "Progressing", message = "Waiting for the operator to look at this generation"}
end

local holding, messages = {}, {}
for _, condition in ipairs(status.conditions or {}) do
  holding[condition.type], messages[condition.type] = condition.status == "True", condition.message
end

if holding.Paused then
  return {status = "Suspended", message = messages.Ready}
elseif holding.Stalled then
  return {status = "Degraded", message = messages.Stalled}
elseif holding.Stopped then
  return {status = "Healthy", message = messages.Stopped}
elseif holding.Ready then
  return {status = "Healthy", message = messages.Ready}
end
return {status = "Progressing", message = messages.Ready}
