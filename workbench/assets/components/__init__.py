"""The base of assets, sources, configs, connections and destinations, and their relations."""
