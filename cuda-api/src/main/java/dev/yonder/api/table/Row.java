package dev.yonder.api.table;

import dev.yonder.api.table.Argument.Role;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One call.
 *
 * @param since the CUDA version from which cuGetProcAddress gives this symbol, or 0 for never
 * @param number the number of the call's frame, or 0 if it has no frame of its own
 * @param declared whether the row gives a signature
 */
public record Row(
    String name,
    int since,
    Mode mode,
    int number,
    boolean declared,
    List<Argument> arguments,
    Map<String, String> options) {
  private static final Set<String> OPTIONS =
      Set.of(
          "client",
          "worker",
          "keep",
          "alias",
          "nocontext",
          "global",
          "staged",
          "driver",
          "ptsz",
          "ptds");

  public Row {
    arguments = List.copyOf(arguments);
    options = Map.copyOf(options);
    for (String option : options.keySet()) {
      require(OPTIONS.contains(option), "the option " + option + " is unknown");
    }
    boolean exportOnly = mode == Mode.ALIAS || mode == Mode.UNSUPPORTED;
    boolean generated =
        !exportOnly && mode != Mode.LOCAL && mode != Mode.FRAME && !options.containsKey("client");
    require(declared || exportOnly, "it needs a list of arguments");
    require(number != 0 || !(generated || mode == Mode.FRAME), "it needs a call number");
    require(mode != Mode.FRAME || options.containsKey("worker"), "a frame needs a worker= handler");
    require(number <= 0xffff, "a call number has 16 bits");
    require(
        (mode == Mode.ALIAS) == options.containsKey("alias"),
        "an alias, and only an alias, names its target");
    for (Argument argument : arguments) {
      require(
          number == 0 || (argument.type() != Type.PTR && argument.type() != Type.CONTEXT),
          argument.name() + " cannot travel in a frame");
      require(
          !generated || (argument.type() != Type.RANGE && argument.type() != Type.BLOB),
          argument.name() + " needs a hand-written client");
      require(
          !(generated && mode == Mode.POSTED && argument.isResult()),
          "a posted call cannot return " + argument.name());
    }
    require(
        (mode == Mode.SETTING) == arguments.stream().anyMatch(each -> each.role() == Role.VALUE),
        "a setting, and only a setting, marks its value");
  }

  private static void require(boolean holds, String problem) {
    if (!holds) {
      throw new IllegalArgumentException(problem);
    }
  }

  public boolean has(String option) {
    return options.containsKey(option);
  }

  public Optional<String> option(String option) {
    return Optional.ofNullable(options.get(option));
  }

  /** Whether the client's side is written by hand. */
  public boolean isHandWritten() {
    return mode == Mode.LOCAL || has("client");
  }

  /** The name that cuGetProcAddress knows. */
  public String baseName() {
    return name.replaceFirst("_v\\d$", "");
  }

  /** The symbol of the variant whose default stream is the thread's own. */
  public Optional<String> perThreadName() {
    return List.of("ptsz", "ptds").stream().filter(this::has).findFirst().map(s -> name + "_" + s);
  }

  /** The arguments that the call's frame carries, in order. */
  public List<Argument> sent() {
    return arguments.stream().filter(argument -> !argument.isResult()).toList();
  }

  /** The results that the call's reply carries, in order. */
  public List<Argument> results() {
    return arguments.stream().filter(Argument::isResult).toList();
  }

  /** The first of the reply's slots that a result takes. */
  public int slotOf(Argument result) {
    return results().stream()
        .takeWhile(each -> !each.equals(result))
        .mapToInt(Argument::slots)
        .sum();
  }

  public Optional<Argument> withRole(Role role) {
    return arguments.stream().filter(argument -> argument.role() == role).findFirst();
  }

  /** The first handle that the call is given: the object that it asks about or changes. */
  public Optional<Argument> subject() {
    return arguments.stream()
        .filter(argument -> argument.type().isHandle() && !argument.isWritten())
        .findFirst();
  }

  /** The argument whose object owns what this call creates. */
  public Optional<Argument> owner() {
    return withRole(Role.NEW)
        .flatMap(created -> subject().filter(subject -> created.type().livesIn(subject.type())));
  }
}
