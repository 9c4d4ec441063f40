"""What the operator uses: the control socket, the keys and the status text."""
