package dev.yonder.sdk;

/** A gateway's other ports, on the host of its call port. */
public record Endpoints(ServerAddress grpc, ServerAddress http) {}
