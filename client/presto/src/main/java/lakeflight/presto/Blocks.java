package lakeflight.presto;

import com.facebook.presto.common.block.ArrayBlock;
import com.facebook.presto.common.block.Block;
import com.facebook.presto.common.block.BlockBuilder;
import com.facebook.presto.common.block.ByteArrayBlock;
import com.facebook.presto.common.block.IntArrayBlock;
import com.facebook.presto.common.block.LongArrayBlock;
import com.facebook.presto.common.block.RowBlock;
import com.facebook.presto.common.block.ShortArrayBlock;
import com.facebook.presto.common.block.VariableWidthBlock;
import com.facebook.presto.common.type.DateTimeEncoding;
import com.facebook.presto.common.type.DecimalType;
import com.facebook.presto.common.type.Decimals;
import com.facebook.presto.common.type.MapType;
import com.facebook.presto.common.type.TimeZoneKey;
import com.facebook.presto.common.type.Type;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.StandardErrorCode;
import io.airlift.slice.Slices;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;

/** Copies Arrow vectors into Presto's blocks, a buffer at a time where their layouts agree. */
record Blocks(WallClock clock) {
    /** Presto keeps a zone in the low 12 bits of an instant. */
    private static final long MAX_ZONED_MILLIS = Long.MAX_VALUE >> 12;

    /** {@code type} must be the one that {@link Types} gives for the vector. */
    Block of(FieldVector vector, Type type) {
        int count = vector.getValueCount();
        if (count == 0) {
            return type.createBlockBuilder(null, 0).build();
        }
        Optional<boolean[]> nulls = nulls(vector);
        return switch (vector.getMinorType()) {
            case BIT -> booleans((BitVector) vector, nulls);
            case NULL -> new ByteArrayBlock(count, nulls, new byte[count]);
            case TINYINT -> new ByteArrayBlock(count, nulls, bytes(vector, count));
            case SMALLINT -> {
                short[] values = new short[count];
                view(vector.getDataBuffer(), count * Short.BYTES).asShortBuffer().get(values);
                yield new ShortArrayBlock(count, nulls, values);
            }
            case INT, FLOAT4, DATEDAY -> new IntArrayBlock(count, nulls, ints(vector.getDataBuffer(), count));
            case BIGINT, FLOAT8 -> new LongArrayBlock(count, nulls, longs(vector));
            case TIMEMICRO -> converted(vector, nulls, micros -> clock.toPresto(micros / 1_000));
            case TIMENANO -> converted(vector, nulls, nanos -> clock.toPresto(nanos / 1_000_000));
            case TIMESTAMPMILLI -> converted(vector, nulls, clock::toPresto);
            case TIMESTAMPMILLITZ -> converted(vector, nulls, Blocks::inUtc);
            case DECIMAL -> decimals((DecimalVector) vector, (DecimalType) type, nulls);
            case VARCHAR, VARBINARY -> {
                int[] offsets = offsets(vector);
                byte[] values = bytes(vector, offsets[count]);
                yield new VariableWidthBlock(count, Slices.wrappedBuffer(values), offsets, nulls);
            }
            case LIST -> ArrayBlock.fromElementBlock(count, nulls, offsets(vector), children(vector, type)[0]);
            case MAP -> {
                Block[] entries = children(vector.getChildrenFromFields().get(0), type);
                yield ((MapType) type).createBlockFromKeyValue(count, nulls, offsets(vector), entries[0], entries[1]);
            }
            case STRUCT -> rows(count, nulls, children(vector, type));
            default -> throw new IllegalArgumentException("no block for " + vector.getField());
        };
    }

    private Block[] children(FieldVector vector, Type type) {
        List<FieldVector> children = vector.getChildrenFromFields();
        return IntStream.range(0, children.size())
                .mapToObj(i -> of(children.get(i), type.getTypeParameters().get(i)))
                .toArray(Block[]::new);
    }

    /** Presto's fields have no entry for a null row, unlike Arrow's. */
    private static Block rows(int count, Optional<boolean[]> nulls, Block[] fields) {
        if (nulls.isPresent()) {
            int[] present = IntStream.range(0, count).filter(i -> !nulls.get()[i]).toArray();
            for (int i = 0; i < fields.length; i++) {
                fields[i] = fields[i].copyPositions(present, 0, present.length);
            }
        }
        return RowBlock.fromFieldBlocks(count, nulls, fields);
    }

    private static Block booleans(BitVector vector, Optional<boolean[]> nulls) {
        byte[] values = new byte[vector.getValueCount()];
        byte[] bits = bytes(vector, (values.length + 7) / 8);
        for (int i = 0; i < values.length; i++) {
            values[i] = (byte) (bits[i / 8] >> (i % 8) & 1);
        }
        return new ByteArrayBlock(values.length, nulls, values);
    }

    private static Block decimals(DecimalVector vector, DecimalType type, Optional<boolean[]> nulls) {
        int count = vector.getValueCount();
        if (type.isShort()) {
            long[] values = new long[count];
            for (int i = 0; i < count; i++) {
                values[i] = vector.getDataBuffer().getLong((long) i * DecimalVector.TYPE_WIDTH);
            }
            return new LongArrayBlock(count, nulls, values);
        }
        BlockBuilder builder = type.createBlockBuilder(null, count);
        for (int i = 0; i < count; i++) {
            if (vector.isNull(i)) {
                builder.appendNull();
            } else {
                type.writeSlice(builder, Decimals.encodeUnscaledValue(vector.getObject(i).unscaledValue()));
            }
        }
        return builder.build();
    }

    private static Block converted(FieldVector vector, Optional<boolean[]> nulls, LongUnaryOperator conversion) {
        long[] values = longs(vector);
        boolean[] isNull = nulls.orElse(null);
        for (int i = 0; i < values.length; i++) {
            if (isNull == null || !isNull[i]) {
                values[i] = conversion.applyAsLong(values[i]);
            }
        }
        return new LongArrayBlock(values.length, nulls, values);
    }

    private static long inUtc(long millis) {
        if (Math.abs(millis) > MAX_ZONED_MILLIS) {
            throw new PrestoException(
                    StandardErrorCode.NOT_SUPPORTED, "Presto cannot hold a timestamp " + millis + " ms from 1970");
        }
        return DateTimeEncoding.packDateTimeWithZone(millis, TimeZoneKey.UTC_KEY);
    }

    private static Optional<boolean[]> nulls(FieldVector vector) {
        if (vector.getNullCount() == 0) {
            return Optional.empty();
        }
        boolean[] nulls = new boolean[vector.getValueCount()];
        for (int i = 0; i < nulls.length; i++) {
            nulls[i] = vector.isNull(i);
        }
        return Optional.of(nulls);
    }

    private static int[] offsets(FieldVector vector) {
        return ints(vector.getOffsetBuffer(), vector.getValueCount() + 1);
    }

    private static byte[] bytes(FieldVector vector, int count) {
        byte[] values = new byte[count];
        vector.getDataBuffer().getBytes(0, values);
        return values;
    }

    private static int[] ints(ArrowBuf buffer, int count) {
        int[] values = new int[count];
        view(buffer, count * Integer.BYTES).asIntBuffer().get(values);
        return values;
    }

    private static long[] longs(FieldVector vector) {
        long[] values = new long[vector.getValueCount()];
        view(vector.getDataBuffer(), values.length * Long.BYTES).asLongBuffer().get(values);
        return values;
    }

    private static ByteBuffer view(ArrowBuf buffer, int length) {
        return buffer.nioBuffer(0, length).order(ByteOrder.LITTLE_ENDIAN);
    }
}
