"""Keys as people have them (in files, pasted, behind a passphrase or in ssh-agent), and whom they trust."""
