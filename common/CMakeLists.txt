fleetbw_module(common USES proto PkgConfig::glib PkgConfig::uv OpenSSL::SSL Threads::Threads m
               PRIVATE PkgConfig::yaml)
