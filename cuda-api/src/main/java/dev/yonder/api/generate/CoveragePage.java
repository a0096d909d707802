package dev.yonder.api.generate;

import dev.yonder.api.table.CallTable;
import dev.yonder.api.table.Mode;
import dev.yonder.api.table.Row;
import java.util.List;

/** docs/coverage.md: which calls work, and how each travels. */
final class CoveragePage {
  private CoveragePage() {}

  static String generate(CallTable driver, CallTable nvml) {
    return """
    # Coverage

    Generated from the [call table](call-table.md), which also explains the modes. Every symbol of
    the driver and of NVML is exported. A driver call that is not listed here prints a line that names
    it, and returns `CUDA_ERROR_NOT_SUPPORTED`; [nvml.md](nvml.md#what-it-refuses) says what an NVML call
    does. A listed call's per-thread-stream variant works too.
    """
        + section("libcuda.so.1", driver)
        + section("libnvidia-ml.so.1", nvml);
  }

  private static String section(String library, CallTable table) {
    StringBuilder text = new StringBuilder("\n## " + library + "\n\n| Mode | Calls |\n|---|---|\n");
    for (Mode mode : List.of(Mode.LOCAL, Mode.CACHED, Mode.SETTING, Mode.POSTED, Mode.AWAITED)) {
      List<Row> rows =
          table.exported().stream().filter(row -> table.resolve(row).mode() == mode).toList();
      if (!rows.isEmpty()) {
        text.append("| %s | %s |\n".formatted(Source.lower(mode), Source.commas(rows, Row::name)));
      }
    }
    return text.toString();
  }
}
