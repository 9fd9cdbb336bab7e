from glm_plugin.cli import main

main()
