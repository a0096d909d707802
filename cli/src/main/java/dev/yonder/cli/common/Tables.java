package dev.yonder.cli.common;

import dev.yonder.protocol.handshake.PeerText;
import java.util.List;

/** Text in columns, for a terminal. */
public final class Tables {
  private static final int CELL_CHARACTERS = 200;

  private Tables() {}

  /** Cells hold names that users chose, so their control characters never reach the terminal. */
  public static String align(List<List<String>> rows) {
    int[] widths = new int[rows.getFirst().size()];
    for (List<String> row : rows) {
      for (int column = 0; column < widths.length; column++) {
        widths[column] = Math.max(widths[column], cell(row, column).length());
      }
    }
    StringBuilder table = new StringBuilder();
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        String cell = cell(row, column);
        line.append(cell).repeat(' ', widths[column] - cell.length() + 2);
      }
      table.append(line.toString().stripTrailing()).append('\n');
    }
    return table.toString();
  }

  private static String cell(List<String> row, int column) {
    return PeerText.oneLine(row.get(column), CELL_CHARACTERS);
  }
}
