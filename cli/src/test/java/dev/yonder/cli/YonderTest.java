package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class YonderTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          run --memory 10G -- true       | --memory is not supported in this release
          run --sms 8 -- true            | --sms is not supported in this release
          run --exclusive -- true        | --exclusive is not supported in this release
          run --wait soon -- true        | --wait must be a time
          run --label zone -- true       | --labels must be KEY=VALUE
          run --placement tight -- true  | pack or spread
          tenant set a --max-gpus many   | --max-gpus must be
          cancel                         | LEASE
          run --standby --no-journal true | --standby cannot go with --no-journal
          run --strict-replay --no-journal true | cannot go with --no-journal
          run --gpus 2 -- true           | --gpus 2 is not supported in this release
          run --transport rdma -- true   | --transport rdma is not supported in this release
          run --server a,b:c -- true     | not 'b:c'
          node --config no/such/file     | which does not exist
          bench                          | `yonder bench` is not supported in this release
          token                          | subcommand
          token create --tenant a        | --user
          token create --tenant a --user b --expires 3M | --expires '3M' is ambiguous
          drain --undo                   | NODE
          migrate                        | LEASE
          checkpoint --server a:b job    | bad server address
          run --gpus 0 -- true           | --gpus must be at least 1, not 0
          run --transport udp -- true    | --transport must be auto, tcp or shm, not 'udp'
          run --server a:b -- true       | bad server address
          run --server a --simulate true | cannot go with --server
          run --simulat -- true          | Unknown option: '--simulat'
          run --simulate                 | PROGRAM
          up --nodes 0                   | --nodes must be from 1 to 64, not 0
          gateway --call-port many       | --call-port
          node --gatewy=a:1              | unknown argument '--gatewy=a:1'
          frobnicate                     | 'frobnicate'
          """)
  void refusesWithOneLineThatNamesTheCause(String line, String cause) {
    StringWriter errors = new StringWriter();

    int status = Yonder.commandLine().setErr(new PrintWriter(errors)).execute(line.split(" "));

    assertThat(status).isNotZero();
    assertThat(errors.toString()).startsWith("yonder: ").contains(cause).hasLineCount(1);
  }

  @Test
  void leavesEverythingAfterTheProgramToTheProgram() {
    List<String> program = List.of("python", "--help", "--", "@pom.xml", "", "--stats", "status");

    assertThat(programOf(List.of("run", "--relay", "--"), program)).isEqualTo(program);
    assertThat(programOf(List.of("run", "--relay"), program)).isEqualTo(program);
  }

  private static List<String> programOf(List<String> options, List<String> program) {
    String[] line = List.of(options, program).stream().flatMap(List::stream).toArray(String[]::new);
    return Yonder.commandLine().parseArgs(line).subcommand().matchedPositionalValue(0, List.of());
  }
}
