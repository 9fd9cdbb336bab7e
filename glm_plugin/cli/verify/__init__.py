"""`glm-plugin verify`: probe a running server, with or without the plugin."""
