/** What the Spring Boot services have in common. */
@NullMarked
package dev.yonder.service;

import org.jspecify.annotations.NullMarked;
