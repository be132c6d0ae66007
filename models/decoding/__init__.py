"""What the recipes share to turn a reply into blocks and markdown. Linear in the reply, and safe on any text."""
