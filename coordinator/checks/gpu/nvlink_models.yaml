# Published figures count both directions, and are twice the rate here.
models:
  - {names: [V100-SXM2, V100-SXM3], rate: 150, source: "NVLink 2, 6 links of 25 GB/s each way"}
  - {names: [A100-SXM4, A100-SXM], rate: 300, source: "NVLink 3, 12 links of 25 GB/s each way"}
  - {names: [A800-SXM4, H800], rate: 200, source: "export models with 8 links of 25 GB/s; not confirmed"}
  - {names: [H100 80GB HBM3, H200, H20], rate: 450, source: "NVLink 4, 18 links of 25 GB/s each way"}
  - {names: [B200, GB200, GB300, B300 SXM6 AC], rate: 900, source: "NVLink 5, 18 links of 50 GB/s each way"}
