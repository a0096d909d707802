package dev.yonder.api.generate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.yonder.api.table.CallTable;
import org.junit.jupiter.api.Test;

class KeepingTest {
  @Test
  void aCallThatMayMakeStateMustSayHowItIsMadeAgain() {
    CallTable table = CallTable.parse("cuThingPoke 1000 posted @1 (stream stream)");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DispatcherSource.generate(table))
        .withMessageContainingAll("cuThingPoke", "keep=");
  }

  @Test
  void anUnknownWayOfKeepingIsRefused() {
    CallTable table = CallTable.parse("cuThingPoke 1000 posted @1 (stream stream) keep=safe");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DispatcherSource.generate(table))
        .withMessageContaining("keep=safe");
  }

  @Test
  void makingAndDestroyingNeedNoWordOfTheirOwn() {
    CallTable table =
        CallTable.parse(
            """
            cuThingCreate 1000 posted @1 (new event thing)
            cuThingDestroy 1000 posted @2 (end event thing)
            """);
    assertThat(DispatcherSource.generate(table))
        .contains("ledger.created(frame, thing)", "ledger.ended(frame, thing)");
  }

  @Test
  void theLastOfAKindIsToldApartByItsAttributeOrElseItsLastHandle() {
    CallTable table =
        CallTable.parse(
            """
            cuThingSet 1000 awaited @1 (stream thing, i32 attribute, u64 number) keep=last
            cuThingEnable 1000 awaited @2 (exec thing, node part, u32 enabled) keep=last
            """);
    assertThat(DispatcherSource.generate(table))
        .contains("ledger.last(frame, thing, attribute)", "ledger.last(frame, thing, part)");
  }

  @Test
  void anObjectOutlivesAnAwaitedDestructionThatFails() {
    CallTable table = CallTable.parse("cuThingDestroy 1000 awaited @1 (end node thing)");
    assertThat(DispatcherSource.generate(table)).contains("if (result == 0) handles.forget(thing)");
  }
}
