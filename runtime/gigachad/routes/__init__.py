"""The lab's organs. They arrive through entry points, as any other package's would."""
