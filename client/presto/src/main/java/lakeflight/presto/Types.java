package lakeflight.presto;

import static java.util.Locale.ENGLISH;

import com.facebook.presto.common.type.ArrayType;
import com.facebook.presto.common.type.BigintType;
import com.facebook.presto.common.type.BooleanType;
import com.facebook.presto.common.type.DateType;
import com.facebook.presto.common.type.DecimalType;
import com.facebook.presto.common.type.DoubleType;
import com.facebook.presto.common.type.IntegerType;
import com.facebook.presto.common.type.RealType;
import com.facebook.presto.common.type.RowType;
import com.facebook.presto.common.type.SmallintType;
import com.facebook.presto.common.type.StandardTypes;
import com.facebook.presto.common.type.TimeType;
import com.facebook.presto.common.type.TimestampType;
import com.facebook.presto.common.type.TimestampWithTimeZoneType;
import com.facebook.presto.common.type.TinyintType;
import com.facebook.presto.common.type.Type;
import com.facebook.presto.common.type.TypeManager;
import com.facebook.presto.common.type.TypeSignatureParameter;
import com.facebook.presto.common.type.VarbinaryType;
import com.facebook.presto.common.type.VarcharType;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.StandardErrorCode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Presto's types for those that the server sends when it is asked for timestamps in milliseconds. */
final class Types {
    private Types() {}

    static List<Handles.Column> columns(Schema schema, TypeManager types) {
        Map<String, String> names = new HashMap<>();
        for (Field field : schema.getFields()) {
            String other = names.put(field.getName().toLowerCase(ENGLISH), field.getName());
            if (other != null) {
                throw unsupported("Presto cannot tell the columns %s and %s apart", other, field.getName());
            }
        }
        return schema.getFields().stream().map(field -> new Handles.Column(field.getName(), of(field, types))).toList();
    }

    private static Type of(Field field, TypeManager types) {
        MinorType kind = org.apache.arrow.vector.types.Types.getMinorTypeForArrowType(field.getType());
        List<Field> children = field.getChildren();
        return switch (kind) {
            // Presto cannot store a column without a type, and any other holds nulls as well.
            case BIT, NULL -> BooleanType.BOOLEAN;
            case TINYINT -> TinyintType.TINYINT;
            case SMALLINT -> SmallintType.SMALLINT;
            case INT -> IntegerType.INTEGER;
            case BIGINT -> BigintType.BIGINT;
            case FLOAT4 -> RealType.REAL;
            case FLOAT8 -> DoubleType.DOUBLE;
            case DECIMAL -> decimal((ArrowType.Decimal) field.getType());
            case VARCHAR -> VarcharType.VARCHAR;
            case VARBINARY -> VarbinaryType.VARBINARY;
            case DATEDAY -> DateType.DATE;
            case TIMEMICRO, TIMENANO -> TimeType.TIME;
            case TIMESTAMPMILLI -> TimestampType.TIMESTAMP;
            case TIMESTAMPMILLITZ -> TimestampWithTimeZoneType.TIMESTAMP_WITH_TIME_ZONE;
            case LIST -> new ArrayType(of(children.get(0), types));
            case MAP -> types.getParameterizedType(
                    StandardTypes.MAP,
                    children.get(0).getChildren().stream()
                            .map(half -> TypeSignatureParameter.of(of(half, types).getTypeSignature()))
                            .toList());
            case STRUCT -> row(field, types);
            default -> throw unsupported("Presto has no type for %s", field);
        };
    }

    private static Type decimal(ArrowType.Decimal type) {
        return DecimalType.createDecimalType(type.getPrecision(), type.getScale());
    }

    /** Types reach workers as text, in which a field's name needs quotes unless it is a plain word. */
    private static Type row(Field struct, TypeManager types) {
        if (struct.getChildren().isEmpty()) {
            throw unsupported("Presto has no type for %s, a struct without fields", struct.getName());
        }
        return RowType.from(struct.getChildren().stream()
                .map(field -> RowType.field(
                        field.getName(), of(field, types), !field.getName().matches("[a-zA-Z_]\\w*")))
                .toList());
    }

    private static PrestoException unsupported(String format, Object... arguments) {
        return new PrestoException(StandardErrorCode.NOT_SUPPORTED, format.formatted(arguments));
    }
}
