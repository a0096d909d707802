package dev.yonder.simulator.ptx;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.ptx.Statement.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses a PTX module. It knows the grammar, and nothing of what instructions mean. */
public final class Parser {
  private static final Pattern TARGET = Pattern.compile("(?:sm|compute)_(\\d{2,3})[a-z]?");

  private final Tokens tokens;
  private final OperandParser operands;
  private final VariableParser declarations;
  private final List<Variable> variables = new ArrayList<>();
  private final List<Source.Function> functions = new ArrayList<>();

  private final List<Source.Reference> references = new ArrayList<>();

  private Parser(String text) {
    tokens = new Tokens(text);
    operands = new OperandParser(tokens);
    declarations = new VariableParser(tokens, operands);
  }

  public static Source parse(String text) {
    return new Parser(text).module();
  }

  private Source module() {
    int architecture = header();
    while (!tokens.atEnd()) {
      switch (tokens.peek()) {
        case ".file" -> tokens.skipLine();
        case ".section" -> tokens.skipPast('}');
        case ".pragma" -> tokens.skipPast(';');
        case ".visible", ".weak", ".common" -> tokens.next();
        default -> definition(tokens.accept(".extern"));
      }
    }
    return new Source(architecture, variables, functions, references);
  }

  private int header() {
    tokens.expect(".version");
    tokens.next();
    tokens.expect(".target");
    Matcher target = TARGET.matcher(tokens.peek());
    if (!target.matches()) {
      throw tokens.expected("a target such as sm_75");
    }
    do {
      tokens.name();
    } while (tokens.accept(","));
    if (!tokens.accept(".address_size") || tokens.integer() != Long.SIZE) {
      throw PtxErrors.unsupported(tokens.line(), "an .address_size other than 64");
    }
    return Integer.parseInt(target.group(1));
  }

  private void definition(boolean external) {
    switch (tokens.peek()) {
      case ".entry", ".func" -> function(tokens.next().equals(".entry"));
      case ".global", ".const", ".shared" -> declaration(space(), external);
      default -> throw unknownDirective("a declaration");
    }
  }

  private void declaration(Space space, boolean external) {
    boolean isSurface = tokens.peek().equals(".surfref");
    if (space != Space.GLOBAL || !(tokens.accept(".texref") || tokens.accept(".surfref"))) {
      variables.addAll(declarations.declaration(space, external));
      return;
    }
    references.add(new Source.Reference(tokens.name(), isSurface));
    if (tokens.peek().equals("=")) {
      throw PtxErrors.unsupported(tokens.line(), "a reference with an initialiser");
    }
    tokens.expect(";");
  }

  private void function(boolean kernel) {
    int line = tokens.line();
    List<Variable> results = kernel ? List.of() : parameters();
    String name = tokens.name();
    List<Variable> parameters = parameters();
    List<Integer> maximum = List.of();
    List<Integer> required = List.of();
    while (tokens.peek().startsWith(".")) {
      switch (tokens.peek()) {
        case ".maxntid" -> maximum = directiveNumbers();
        case ".reqntid" -> required = directiveNumbers();
        case ".minnctapersm", ".maxnctapersm", ".maxnreg" -> directiveNumbers();
        case ".noreturn" -> tokens.next();
        case ".pragma" -> tokens.skipPast(';');
        default -> throw unknownDirective("a body");
      }
    }
    if (!tokens.accept(";")) {
      Source.Bounds bounds = new Source.Bounds(maximum, required);
      functions.add(new Source.Function(line, name, kernel, results, parameters, bounds, scope()));
    }
  }

  private List<Integer> directiveNumbers() {
    tokens.next();
    List<Integer> numbers = new ArrayList<>();
    do {
      numbers.add(Math.clamp(tokens.integer(), 1, 1024));
    } while (numbers.size() < 3 && tokens.accept(","));
    return numbers;
  }

  private List<Variable> parameters() {
    List<Variable> parameters = new ArrayList<>();
    if (tokens.accept("(") && !tokens.accept(")")) {
      do {
        if (tokens.peek().equals(".reg")) {
          throw PtxErrors.unsupported(tokens.line(), "a parameter in .reg space");
        }
        tokens.expect(".param");
        parameters.add(declarations.parameter());
      } while (tokens.accept(","));
      tokens.expect(")");
    }
    return parameters;
  }

  private Statement.Scope scope() {
    tokens.expect("{");
    List<Statement> body = new ArrayList<>();
    while (!tokens.accept("}")) {
      switch (tokens.peek()) {
        case "{" -> body.add(scope());
        case ";" -> tokens.next();
        case ".loc" -> tokens.skipLine();
        case ".pragma" -> tokens.skipPast(';');
        case ".reg" -> registers(body);
        case ".local", ".shared", ".param" -> body.addAll(declarations.declaration(space(), false));
        default -> labelOrInstruction(body);
      }
    }
    return new Statement.Scope(body);
  }

  private void registers(List<Statement> body) {
    tokens.next();
    if (tokens.peek().startsWith(".v") || tokens.peek().equals(".b128")) {
      throw PtxErrors.unsupported(tokens.line(), "a " + tokens.peek() + " register");
    }
    if (!tokens.peek().startsWith(".")) {
      throw tokens.expected("a type");
    }
    tokens.next();
    do {
      String name = tokens.name();
      if (tokens.accept("<")) {
        body.add(new Statement.RegisterRange(name, tokens.integer()));
        tokens.expect(">");
      } else {
        body.add(new Statement.Register(name));
      }
    } while (tokens.accept(","));
    tokens.expect(";");
  }

  private void labelOrInstruction(List<Statement> body) {
    int line = tokens.line();
    Operand guard = tokens.accept("@") ? operands.operand() : null;
    if (!tokens.atName()) {
      throw unknownDirective("an instruction");
    }
    String word = tokens.name();
    if (guard != null || !tokens.accept(":")) {
      body.add(new Statement.Instruction(line, guard, word, operands.listUntil(";")));
    } else if (tokens.accept(".branchtargets")) {
      List<String> labels = new ArrayList<>();
      do {
        labels.add(tokens.name());
      } while (tokens.accept(","));
      body.add(new Statement.BranchTargets(word, labels));
    } else if (tokens.peek().equals(".callprototype") || tokens.peek().equals(".calltargets")) {
      // An indirect call is checked against the function that it reaches.
      tokens.skipPast(';');
    } else {
      body.add(new Statement.Label(word));
    }
  }

  private Space space() {
    return Space.named(tokens.next().substring(1)).orElseThrow();
  }

  private DriverException unknownDirective(String expected) {
    return tokens.peek().startsWith(".")
        ? PtxErrors.unsupported(tokens.line(), "the directive " + tokens.peek())
        : tokens.expected(expected);
  }
}
