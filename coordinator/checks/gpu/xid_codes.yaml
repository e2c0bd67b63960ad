# What gpu.xid makes of each code.
#   application  a program's fault; the GPU goes on. Noted.
#   notice       needs no action. Noted.
#   suspect      a WARN while recent.
#   serious      a FAIL while it stands, and a WARN once the GPU has been restarted or has worked since.
# A code that is not here is suspect. A line that says "Fatal" or "Shutting Down" is serious whatever its code, and
# one that says "Nonfatal" is at most suspect.
#
# Sources
#   catalog  NVIDIA's Xid catalog, docs.nvidia.com/deploy/xid-errors, as tabulated by github.com/leptonai/gpud
#   fabric   the SXid appendix of NVIDIA's Fabric Manager guide, as tabulated by the same project
#   driver   nverror.h, kernel_gsp.c and the NVSwitch driver of NVIDIA's open kernel modules, 595.45.04

# Muster's own: under the first a serious event stands even if the GPU works now; past the second it is history.
fresh_hours: 1
recent_hours: 24

xids:
  - {codes: [13, 69], kind: application, meaning: a graphics engine exception, source: catalog}
  - {codes: [31], kind: application, meaning: a bad memory access by a program, source: catalog}
  - {codes: [8, 43], kind: application, meaning: a program's work was stopped, source: catalog}
  - {codes: [11, 25, 32, 80], kind: application, meaning: a bad command stream, source: catalog}
  - {codes: [45], kind: application, meaning: clean-up after a program was ended, source: catalog}
  - {codes: [94], kind: application, meaning: a memory error that was contained to one program, source: catalog}
  - codes: [39, 40, 41, 70, 71, 72, 75, 76, 77, 85, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135]
    kind: application
    meaning: a copy engine exception
    source: catalog
  - codes: [60, 68, 82, 83, 84, 86, 88, 89, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 139]
    kind: application
    meaning: a video or image engine exception
    source: catalog
  - {codes: [137], kind: application, meaning: an illegal access over NVLink, source: catalog}

  - {codes: [37, 38, 44, 66, 67, 141, 152, 153], kind: notice, meaning: an error that the driver handled, source: catalog}
  - {codes: [93], kind: notice, meaning: the InfoROM's wear limit, source: catalog}
  - {codes: [106, 107], kind: notice, meaning: a test message, source: catalog}
  - {codes: [121], kind: notice, meaning: a corrected error on the link to the CPU, source: catalog}
  - {codes: [162], kind: notice, meaning: power smoothing is on again, source: catalog}

  - codes: [63, 156, 160]
    kind: suspect
    meaning: a faulty part of the GPU was marked for repair
    fix: reset the GPU when it is idle, so that the repair takes effect
    source: catalog
  - {codes: [92], kind: suspect, meaning: a high rate of corrected memory errors, source: catalog}
  # The catalog asks for a reset, but programs cause it too, and NVIDIA's Kubernetes device plugin ignores it.
  - {codes: [109], kind: suspect, meaning: a context switch timed out, source: catalog}
  - {codes: [157, 161], kind: suspect, meaning: a faulty part of the GPU had no spare, source: catalog}
  - {codes: [144, 145, 146, 147, 148, 149, 150], kind: suspect, meaning: an NVLink error, source: catalog}

  - codes: [48, 95, 140, 171, 172]
    kind: serious
    meaning: a memory error that could not be corrected
    fix: reset the GPU; if it happens again, replace it
    source: catalog
  - codes: [64]
    kind: serious
    meaning: faulty memory could not be taken out of use
    fix: reset the GPU; if gpu.health then finds its memory worn out, replace it
    source: catalog
  - codes: [54]
    kind: serious
    meaning: the GPU's auxiliary power is not connected
    fix: check the GPU's power cables
    source: catalog
  - codes: [79]
    kind: serious
    meaning: the GPU has fallen off the bus
    fix: power-cycle the node; if it happens again, check the GPU's seating, power and cooling, or replace it
    source: catalog
  - codes: [74, 136, 155]
    kind: serious
    meaning: an NVLink failed
    fix: reset the node's GPUs or reboot it; if it happens again, reseat the GPU or its bridge
    source: catalog
  - codes: [119, 120]
    kind: serious
    meaning: the GPU's GSP firmware failed or did not answer
    fix: reset the GPU or reboot the node; if it happens again, update the driver
    source: catalog
  - {codes: [62, 169], kind: serious, meaning: a controller in the GPU has halted, source: catalog}
  - {codes: [173], kind: serious, meaning: the link to the CPU failed, source: driver}
  # The driver reports this in place of 119 where it finds the cause.
  - {codes: [175], kind: serious, meaning: the GPU's memory system has hung, source: driver}
  - {codes: [46, 158, 167], kind: serious, meaning: the GPU timed out, source: catalog}
  - {codes: [110, 151], kind: serious, meaning: a security fault in the GPU, source: catalog}
  - {codes: [143], kind: serious, meaning: the GPU failed to initialise, source: catalog}
  - {codes: [154], kind: serious, meaning: the driver asks for a recovery action, source: catalog}

sxids:
  - codes: [11012, 11021, 11022, 11023, 12021, 12023, 15008, 15011, 19049, 19055, 19057, 19059, 19062, 19065, 19068,
            19071, 24001, 24002, 24003]
    kind: notice
    meaning: a corrected memory error in the switch
    source: fabric
  - {codes: [12028, 22013], kind: notice, meaning: a request that the switch refused, source: fabric}
  - {codes: [10005], kind: notice, meaning: the switch has cooled down, source: driver}
  - {codes: [10004], kind: suspect, meaning: the switch is too hot, source: driver}
  - codes: [10006]
    kind: serious
    meaning: the switch has shut down for heat
    fix: check the node's fans and airflow, then turn it off and on
    source: driver
  - {codes: [10007], kind: serious, meaning: the switch does not answer the driver, source: driver}
  - {codes: [26006], kind: serious, meaning: the switch's controller has halted, source: driver}
  - {codes: [20001], kind: suspect, meaning: an NVLink is sending packets again, source: fabric}
  - {codes: [19084, 20012], kind: suspect, meaning: an NVLink's connection was lost, source: fabric}
  - {codes: [20034], kind: serious, meaning: an NVLink went down, source: fabric}
  - {codes: [22003, 22011], kind: serious, meaning: the switch's link controller has failed, source: fabric}
  - codes: [12020, 23001, 23002, 23003, 23004, 23005, 23006, 23007, 23008, 23009, 23010, 23011, 23012, 23013, 23014,
            23015, 23016, 23017]
    kind: serious
    meaning: a fault in the switch's crossbar
    source: fabric
