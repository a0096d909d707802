package dev.yonder.api.table;

import java.util.List;

/**
 * A CUresult.
 *
 * @param fault whether it leaves the context unusable
 */
public record ResultCode(String name, int value, boolean fault) {
  public static List<ResultCode> all() {
    return CallTable.resource("driver.errors")
        .lines()
        .filter(line -> !line.startsWith("#"))
        .map(line -> List.of(line.split(" ", -1)))
        .map(
            words ->
                new ResultCode(
                    words.get(0), Integer.parseInt(words.get(1)), words.contains("fault")))
        .toList();
  }
}
