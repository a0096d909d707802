package dev.yonder.worker.execute;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PrintedLinesTest {
  private final PrintedLines lines = new PrintedLines();

  @Test
  void linesThatTheProgramHasAreDroppedInAnyOrderAndAsOftenAsItHasThem() {
    lines.notePrinted("a\nb\na\n");
    lines.noteReplayed("b\nc\na\na\na\n");

    assertThat(lines.takeNew()).isEqualTo("c\na\n");
    assertThat(lines.isEmpty()).isTrue();
  }

  @Test
  void aStandbyMayPrintALineBeforeItLearnsThatTheProgramHasIt() {
    lines.noteReplayed("a\nb\n");
    lines.notePrinted("b\n");

    assertThat(lines.takeNew()).isEqualTo("a\n");
  }

  @Test
  void aLineThatComesInPiecesIsMatchedWhole() {
    lines.notePrinted("one two\n");
    lines.noteReplayed("one ");
    assertThat(lines.takeNew()).isEmpty();

    lines.noteReplayed("two\nthree");
    assertThat(lines.takeNew()).isEqualTo("three");
    assertThat(lines.isEmpty()).isTrue();
  }

  @Test
  void ofALineThatTheProgramHasBegunOnlyTheRestIsNew() {
    lines.notePrinted("1 2 ");
    lines.noteReplayed("1 ");
    assertThat(lines.takeNew()).isEmpty();

    lines.noteReplayed("2 3 ");
    assertThat(lines.takeNew()).isEqualTo("3 ");
    assertThat(lines.isEmpty()).isTrue();
  }

  @Test
  void linesThatNeverMatchDoNotPileUp() {
    for (int count = 0; count < 100_000; count++) {
      lines.notePrinted("first " + count + "\n");
      lines.noteReplayed("second " + count + "\n");
    }

    assertThat(lines.takeNew().lines()).hasSize(1 << 16).endsWith("second 99999");
  }
}
