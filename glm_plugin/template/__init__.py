"""What a chat template does, learned by rendering it. Its source is never searched."""
