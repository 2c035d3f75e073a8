instance-id: "6b0e5a52-64d5-4b0c-9a55-0d7f4f0a1c11"
local-hostname: "web-01"
network:
  version: 2
  ethernets:
    id1:
      match:
        macaddress: "00:50:56:00:00:01"
      set-name: id1
      dhcp4: false
      addresses:
        - "192.168.1.80/24"
      routes:
        - to: "0.0.0.0/0"
          via: "192.168.1.1"
          metric: 2000
        - to: "172.30.0.0/16"
          via: "192.168.1.253"
          metric: 100
        - to: "172.31.0.0/16"
          via: "192.168.2.1"
          on-link: true
      nameservers:
        addresses:
          - 10.0.0.1
          - fd00::1
        search:
          - example.com
      mtu: 9000
    id1x:
      match:
        macaddress: "00:50:56:00:00:02"
      dhcp4: false
      addresses:
        - "10.0.0.80/24"
        - "10.0.0.81/24"
        - "fd00::80/64"
      routes:
        - to: "0.0.0.0/0"
          via: "10.0.0.1"
        - to: "::/0"
          via: "fe80::1"
          metric: 50
      nameservers:
        addresses:
          - 10.0.0.1
          - fd00::1
        search:
          - example.com
    id2:
      match:
        macaddress: "00:50:56:00:00:03"
      dhcp4: false
