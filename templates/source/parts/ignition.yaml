format: ignition
ignition:
  containerLinuxConfig:
    additionalConfig: |
      systemd:
        units:
          - name: kubeadm.service
            enabled: true
            dropins:
              - name: 10-order.conf
                contents: |
                  [Unit]
                  Wants=network-online.target containerd.service
                  After=network-online.target containerd.service vmtoolsd.service
users:
  - name: core
    #include ssh-key
preKubeadmCommands:
  # Ignition does not read the metadata that holds the host name, which kubeadm gives the Node.
  - export PATH="$$PATH:/opt/bin:/oem/bin:/usr/share/oem/bin"
  - vmtoolsd --cmd 'info-get guestinfo.metadata' | base64 -d >/run/metadata.yaml
  - hostnamectl set-hostname "$$(sed -n 's/^local-hostname. *//p' /run/metadata.yaml | tr -d '"')"
  - echo "127.0.0.1 $$(hostname)" >>/etc/hosts
