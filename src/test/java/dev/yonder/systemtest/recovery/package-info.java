/** Programs that outlive the processes that serve them. */
package dev.yonder.systemtest.recovery;
