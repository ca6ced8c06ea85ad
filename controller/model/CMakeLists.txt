fleetbw_module(model USES catalogue driver PRIVATE net)
