instance-id: ""
local-hostname: "a"
network:
  version: 2
  ethernets: {}
