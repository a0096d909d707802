package dev.yonder.protocol.transport;

/**
 * The last bytes of a stream, by their positions. They are copied into a ring, but for those that
 * are lent, which stay where they are until their owner reclaims them. For one thread at a time.
 */
final class KeptBytes {
  private static final int MOST_LOANS = 256;

  private static final class Loan {
    long position;
    long address;
    int length;

    long end() {
      return position + length;
    }
  }

  private final long ring;
  private final int capacity;

  /** Those in force come first, oldest first; the rest are spare. */
  private final Loan[] loans = new Loan[MOST_LOANS];

  private int lent;
  private long end;

  KeptBytes(long ring, int capacity) {
    this.ring = ring;
    this.capacity = capacity;
    for (int index = 0; index < MOST_LOANS; index++) {
      loans[index] = new Loan();
    }
  }

  long end() {
    return end;
  }

  void copy(long address, int length) {
    copyAt(end, address, length);
    end += length;
  }

  void lend(long address, int length) {
    while (lent > 0 && (lent == MOST_LOANS || loans[0].end() <= end - capacity)) {
      settle(0, 0);
    }
    Loan loan = loans[lent++];
    loan.position = end;
    loan.address = address;
    loan.length = length;
    end += length;
  }

  /** Ends the loans that overlap a range of memory. What lies before a position is given up. */
  void reclaim(long address, long length, long neededFrom) {
    for (int index = lent - 1; index >= 0; index--) {
      Loan loan = loans[index];
      if (loan.address < address + length && address < loan.address + loan.length) {
        settle(index, neededFrom);
      }
    }
  }

  /** Writes some of the bytes from a position on, and returns how many. */
  int writeSome(Lane lane, long position) {
    long address = ring + position % capacity;
    long limit = Math.min(end, position - position % capacity + capacity);
    for (int index = 0; index < lent && loans[index].position < limit; index++) {
      Loan loan = loans[index];
      if (loan.position > position) {
        limit = loan.position;
      } else if (loan.end() > position) {
        address = loan.address + position - loan.position;
        limit = loan.end();
      }
    }
    int count = (int) (limit - position);
    lane.write(address, count, 0, 0);
    return count;
  }

  private void settle(int index, long neededFrom) {
    Loan loan = loans[index];
    long from = Math.max(loan.position, Math.max(neededFrom, end - capacity));
    copyAt(from, loan.address + from - loan.position, loan.end() - from);
    System.arraycopy(loans, index + 1, loans, index, lent - index - 1);
    loans[--lent] = loan;
  }

  private void copyAt(long position, long address, long length) {
    for (long done = 0; done < length; ) {
      long offset = (position + done) % capacity;
      long count = Math.min(length - done, capacity - offset);
      Native.copy(address + done, ring + offset, count);
      done += count;
    }
  }
}
