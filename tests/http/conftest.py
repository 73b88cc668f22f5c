from support.serving import data_dir, loopback_only, provider, proxy, serve, start_proxy, upstream  # noqa: F401
