"""The cloud: gRPC service, store, web and alerts."""
