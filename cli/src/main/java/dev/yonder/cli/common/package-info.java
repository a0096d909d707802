/** What the commands share: the installation, the server's options and messages. */
@NullMarked
package dev.yonder.cli.common;

import org.jspecify.annotations.NullMarked;
