package lakeflight.presto;

import static com.facebook.presto.testing.TestingSession.testSessionBuilder;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.facebook.airlift.log.Level;
import com.facebook.airlift.log.Logging;
import com.facebook.presto.Session;
import com.facebook.presto.common.type.TimeZoneKey;
import com.facebook.presto.execution.QueryStats;
import com.facebook.presto.metadata.SessionPropertyManager;
import com.facebook.presto.server.testing.TestingPrestoServer;
import com.facebook.presto.testing.MaterializedResult;
import com.facebook.presto.testing.MaterializedRow;
import com.facebook.presto.tests.DistributedQueryRunner;
import com.facebook.presto.tests.ResultWithQueryId;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import lakeflight.testkit.Server;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.JUnitException;

/**
 * Presto's query runner, with a coordinator and a worker that load the packaged plugin folder as an installation does.
 * Its catalog {@code lake} is a server with all the test tables. All tests share one.
 */
final class Cluster implements AutoCloseable {
    /** Gives the cluster to tests that take it as a parameter. */
    static final class Shared implements ParameterResolver {
        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Cluster.class;
        }

        @Override
        public Cluster resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return context.getRoot().getStore(ExtensionContext.Namespace.GLOBAL)
                    .computeIfAbsent(Cluster.class, key -> start(), Cluster.class);
        }

        private static Cluster start() {
            try {
                return new Cluster();
            } catch (Exception e) {
                throw new JUnitException("cannot start Presto", e);
            }
        }
    }

    record Answer(List<List<Object>> rows, QueryStats stats) {}

    final Path scratch;
    final Server server;
    private final DistributedQueryRunner runner;

    private Cluster() throws Exception {
        Logging.initialize().setRootLevel(Level.ERROR);
        Path target = Path.of("client/presto/target").toAbsolutePath();
        scratch = Files.createTempDirectory(target, "scratch");
        server = Server.withAllTables(scratch);
        runner = DistributedQueryRunner.builder(testSessionBuilder().build())
                .setNodeCount(2)
                .setExtraProperties(Map.of("plugin.dir", target.resolve("plugin").toString()))
                .setCoordinatorProperties(Map.of(
                        "node-scheduler.include-coordinator", "false",
                        "failure-detector.enabled", "false")) // A busy machine is no failed worker.
                .build();
        for (TestingPrestoServer node : runner.getServers()) {
            node.getPluginManager().loadPlugins();
        }
        addCatalog("lake", Map.of("lakeflight.url", server.url().toString()));
    }

    void addCatalog(String name, Map<String, String> properties) {
        runner.createCatalog(name, "lakeflight", properties);
    }

    DistributedQueryRunner runner() {
        return runner;
    }

    Session.SessionBuilder session() {
        SessionPropertyManager properties = runner.getMetadata().getSessionPropertyManager();
        return testSessionBuilder(properties)
                .setCatalog("lake")
                .setSchema("default")
                .setTimeZoneKey(TimeZoneKey.UTC_KEY);
    }

    List<List<Object>> rows(String sql) {
        return rows(session().build(), sql);
    }

    List<List<Object>> rows(Session session, String sql) {
        return fields(runner.execute(session, sql));
    }

    /** The first column of a query's rows. */
    List<Object> column(String sql) {
        return rows(sql).stream().map(row -> row.get(0)).toList();
    }

    /** Runs a query, and waits for the workers' last statistics. */
    Answer measure(Session session, String sql) throws InterruptedException {
        ResultWithQueryId<MaterializedResult> result = runner.executeWithQueryId(session, sql);
        while (!runner.getQueryInfo(result.getQueryId()).isFinalQueryInfo()) {
            Thread.sleep(10);
        }
        return new Answer(fields(result.getResult()), runner.getQueryInfo(result.getQueryId()).getQueryStats());
    }

    void assertFails(String sql, String words) {
        String message = assertThrows(RuntimeException.class, () -> rows(sql)).getMessage();
        assertTrue(message.contains(words), message);
    }

    private static List<List<Object>> fields(MaterializedResult result) {
        return result.getMaterializedRows().stream().map(MaterializedRow::getFields).toList();
    }

    @Override
    public void close() throws IOException {
        server.close();
        // Jetty's client can wait for good as it stops. The JVM ends next, so the wait is bounded.
        CompletableFuture.runAsync(runner::close).completeOnTimeout(null, 20, TimeUnit.SECONDS).join();
        MoreFiles.deleteRecursively(scratch, RecursiveDeleteOption.ALLOW_INSECURE);
    }
}
