/** The store for clusters, in S3. */
@NullMarked
package dev.yonder.journal.s3;

import org.jspecify.annotations.NullMarked;
