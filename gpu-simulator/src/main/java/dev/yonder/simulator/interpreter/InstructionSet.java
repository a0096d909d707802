package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;

/** Every instruction that the simulator runs. */
final class InstructionSet {
  private InstructionSet() {}

  static Step compile(Decoder d) {
    Step step = select(d);
    d.finish();
    return step;
  }

  private static Step select(Decoder d) {
    boolean floating = d.isFloat();
    return switch (d.name()) {
      case "add", "sub" -> floating ? FloatArithmetic.add(d) : IntegerArithmetic.add(d);
      case "mul" -> floating ? FloatArithmetic.multiply(d) : IntegerArithmetic.multiply(d);
      case "mad" -> floating ? FloatArithmetic.fma(d) : IntegerArithmetic.multiplyAdd(d);
      case "div" -> floating ? FloatArithmetic.divide(d) : IntegerArithmetic.divide(d);
      case "min", "max" -> floating ? FloatArithmetic.extreme(d) : IntegerArithmetic.extreme(d);
      case "abs", "neg" -> floating ? FloatArithmetic.sign(d) : IntegerArithmetic.sign(d);
      case "addc", "subc" -> IntegerArithmetic.add(d);
      case "madc", "mad24" -> IntegerArithmetic.multiplyAdd(d);
      case "mul24" -> IntegerArithmetic.multiply(d);
      case "rem" -> IntegerArithmetic.remainder(d);
      case "sad" -> IntegerArithmetic.sumOfDifference(d);
      case "dp4a" -> IntegerArithmetic.dotProduct(d);
      case "fma" -> FloatArithmetic.fma(d);
      case "rcp" -> FloatArithmetic.reciprocal(d);
      case "sqrt" -> FloatArithmetic.squareRoot(d);
      case "copysign" -> FloatArithmetic.copySign(d);
      case "rsqrt" -> FloatArithmetic.approximate(d, a -> 1 / Math.sqrt(a));
      case "sin" -> FloatArithmetic.approximate(d, StrictMath::sin);
      case "cos" -> FloatArithmetic.approximate(d, StrictMath::cos);
      case "tanh" -> FloatArithmetic.approximate(d, StrictMath::tanh);
      case "ex2" -> FloatArithmetic.approximate(d, a -> StrictMath.pow(2, a));
      case "lg2" -> FloatArithmetic.approximate(d, a -> StrictMath.log(a) / StrictMath.log(2));
      case "and" -> d.binary(d.integerType(), (a, b) -> a & b);
      case "or" -> d.binary(d.integerType(), (a, b) -> a | b);
      case "xor" -> d.binary(d.integerType(), (a, b) -> a ^ b);
      case "not" -> d.unary(d.integerType(), a -> ~a);
      case "cnot" -> d.unary(d.integerType(), a -> a == 0 ? 1 : 0);
      case "popc" -> d.unary(d.integerType(), Long::bitCount);
      case "shl" -> d.binary(d.integerType(), Type.U32, (a, b) -> b < Long.SIZE ? a << b : 0);
      case "shr" -> BitOperations.shiftRight(d);
      case "shf" -> BitOperations.funnelShift(d);
      case "clz" -> BitOperations.leadingZeros(d);
      case "brev" -> BitOperations.reverse(d);
      case "bfind" -> BitOperations.findHighest(d);
      case "fns" -> BitOperations.findNth(d);
      case "bfe" -> BitOperations.extractField(d);
      case "bfi" -> BitOperations.insertField(d);
      case "prmt" -> BitOperations.permute(d);
      case "lop3" -> BitOperations.truthTable(d);
      case "setp" -> Comparisons.setPredicate(d);
      case "set" -> Comparisons.set(d);
      case "selp" -> Comparisons.select(d);
      case "slct" -> Comparisons.selectBySign(d);
      case "testp" -> Comparisons.classify(d);
      case "mov" -> Conversions.move(d);
      case "cvt" -> Conversions.convert(d);
      case "cvta" -> MemoryOperations.convertAddress(d);
      case "isspacep" -> MemoryOperations.isInSpace(d);
      case "ld", "ldu" -> MemoryOperations.load(d);
      case "st" -> MemoryOperations.store(d);
      case "membar", "fence" -> MemoryOperations.fence(d);
      case "atom", "red" -> Atomics.compile(d);
      case "bra" -> ControlFlow.branch(d);
      case "brx" -> ControlFlow.indexedBranch(d);
      case "call" -> Calls.call(d);
      case "ret" -> ControlFlow.leave(d);
      case "exit" -> Lane::exit;
      case "trap" -> ControlFlow.trap();
      case "nanosleep" -> ControlFlow.sleep(d);
      case "bar", "barrier" -> d.has("warp") ? WarpOperations.sync(d) : Barrier.compile(d);
      case "shfl" -> WarpOperations.shuffle(d);
      case "vote" -> WarpOperations.vote(d);
      case "match" -> WarpOperations.match(d);
      case "activemask" -> WarpOperations.activeMask(d);
      default -> throw d.unsupported();
    };
  }
}
