"""Plugin mode: the client declares our tools through MCP. The proxy runs each call, and MCP collects the result."""
