fleetbw_module(cli PROGRAM fleetbw USES model inventory pki report run console)
