package dev.yonder.gateway.api;

import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.stub.StreamObserver;

/** What a request asks for. It throws the errors of the .proto files. */
@FunctionalInterface
interface Work<T> {
  T get() throws StatusException, InterruptedException;

  /** Its result, with an interrupt turned into an error. */
  default T perform() throws StatusException {
    try {
      return get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Status.UNAVAILABLE.withDescription("the gateway is stopping").asException();
    }
  }

  static <T> void answer(StreamObserver<T> response, Work<T> work) {
    try {
      response.onNext(work.perform());
      response.onCompleted();
    } catch (StatusException e) {
      response.onError(e);
    }
  }
}
