preKubeadmCommands:
  - hostnamectl set-hostname '{{ local_hostname }}'
  - echo '127.0.0.1 {{ local_hostname }}' >>/etc/hosts
