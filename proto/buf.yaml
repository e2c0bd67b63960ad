# For scripts/check_schema. PACKAGE guards the wire, the JSON names and the RPCs, and lets a message change its file.
version: v2
breaking:
  use: [PACKAGE]
