"""The conformance suite and the benchmark on a real accelerator, for test/device_report.py."""

# Names a target. The conformance suite then runs on its real device, and on nothing else.
DEVICE_VARIABLE = "TDKIT_TEST_DEVICE"
