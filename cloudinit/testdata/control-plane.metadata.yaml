instance-id: "6b0e5a52-64d5-4b0c-9a55-0d7f4f0a1c11"
local-hostname: "web-01"
network:
  version: 2
  ethernets:
    id0:
      match:
        macaddress: "00:50:56:00:00:01"
      dhcp4: true
      dhcp-identifier: mac
      dhcp4-overrides:
        use-routes: true
        route-metric: 2000
    id1:
      match:
        macaddress: "00:50:56:00:00:0a"
      dhcp4: true
      dhcp6: true
      dhcp-identifier: mac
      dhcp4-overrides:
        use-routes: false
      dhcp6-overrides:
        use-routes: false
      addresses:
        - "fd00::5/64"
