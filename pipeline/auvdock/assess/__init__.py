"""What a bundle is worth: is its C right, does it dock, and what does a step cost."""
