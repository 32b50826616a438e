"""What a process needs from its machine: threads, memory, progress bars and safe writing."""
