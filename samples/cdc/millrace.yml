name: cdc
