# agentic-sandbox stdio --config profiles.yaml
# A profile can only narrow what the server allows, and what the parent has.
allow-host: ["@python", "@github"]

profiles:
  # Splits work up and gathers the results.
  coordinator:
    capabilities: [spawn_children, messaging, write_files, network_external]
    allowedHosts: ["@python"]
    memory: 1G
  # Reads and runs code, and reports. No file and no connection leaves it.
  code-analyzer:
    capabilities: [messaging]
    allowedHosts: []
    memory: 512M
  # Reaches the forge, and shows a preview.
  deployment:
    capabilities: [network_external, expose_ports, write_files]
    allowedHosts: ["@github"]
    idleTimeout: 10m
