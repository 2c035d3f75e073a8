instance-id: "6b0e5a52-64d5-4b0c-9a55-0d7f4f0a1c11"
local-hostname: "web-01"
network:
  version: 2
  ethernets:
    id0:
      match:
        macaddress: "52:54:00:12:34:56"
      dhcp4: true
      dhcp-identifier: mac
