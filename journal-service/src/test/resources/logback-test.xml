<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%-5p %m%n</pattern>
    </encoder>
  </appender>
  <logger name="dev.yonder.journal.file" level="error"/>
  <logger name="dev.yonder.journal.api" level="error"/>
  <root level="error">
    <appender-ref ref="console"/>
  </root>
</configuration>
