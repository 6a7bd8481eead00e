import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.inject.Named;
import javax.inject.Singleton;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.PluginExecution;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/**
 * A Maven extension that adjusts each project after Maven has read its pom, so that no pom has to be edited.
 *
 * <p>Its settings are the properties named exf.*, which maven.py describes. With exf.tests, the projects are already
 * built and only surefire runs. Without it, they are built with all plugins but those in exf.skip.
 */
@Named("exf")
@Singleton
public class BuildAdjuster extends AbstractMavenLifecycleParticipant {
    private static final String SUREFIRE = "maven-surefire-plugin";
    private static final String COMPILER = "maven-compiler-plugin";
    // Earlier versions cannot select the methods of every kind of test class, or do not start on a current JDK.
    private static final String OLDEST_SUREFIRE = "2.22.2";
    private static final Pattern OLD_VERSION = Pattern.compile("2\\.([0-9]|1[0-9]|2[01])(\\D.*)?");
    private static final Pattern PLACEHOLDER = Pattern.compile("[@$]\\{([^}]*)\\}");
    private static final Pattern CHECKER = Pattern.compile("com\\.google\\.errorprone|com\\.uber\\.nullaway|.*error-prone.*");

    private final Set<String> skipped = new TreeSet<>();

    @Override
    public void afterProjectsRead(MavenSession session) {
        Properties settings = session.getUserProperties();
        for (MavenProject project : session.getProjects()) {
            if (settings.containsKey("exf.tests")) {
                keepOnlySurefire(project, settings);
            } else {
                skipChecks(project, settings);
            }
            project.getBuild().flushPluginMap();
            for (Plugin plugin : project.getBuildPlugins()) {
                adjust(plugin, project, settings);
                if (session.isOffline()) {
                    usePackedVersion(plugin, new File(session.getLocalRepository().getBasedir()));
                }
            }
        }
    }

    /** Saves what later runs need, and writes down how Maven ended. If that file is missing, the JVM exited early. */
    @Override
    public void afterSessionEnd(MavenSession session) {
        Properties settings = session.getUserProperties();
        if (!settings.containsKey("exf.ending")) {
            return;
        }
        List<String> lines = new ArrayList<>();
        for (String plugin : skipped) {
            lines.add("skipped " + plugin);
        }
        for (Throwable thrown : session.getResult().getExceptions()) {
            for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
                lines.add("exception " + cause.getClass().getSimpleName());
            }
        }
        try {
            if (!settings.containsKey("exf.tests")) {
                for (MavenProject project : session.getProjects()) {
                    saveProperties(project);
                }
            }
            Files.write(Paths.get(settings.getProperty("exf.ending")), lines);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void skipChecks(MavenProject project, Properties settings) {
        List<String> unwanted = listIn(settings, "exf.skip");
        for (Plugin plugin : new ArrayList<>(project.getBuildPlugins())) {
            if (unwanted.contains(plugin.getArtifactId())) {
                project.getBuild().removePlugin(plugin);
                skipped.add(plugin.getArtifactId());
            }
        }
    }

    private static void keepOnlySurefire(MavenProject project, Properties settings) {
        boolean holdsTests = project.getBasedir().toPath().normalize().equals(Paths.get(settings.getProperty("exf.module")));
        project.getBuild().getPlugins().removeIf(plugin -> !holdsTests || !plugin.getArtifactId().equals(SUREFIRE));
        // Maven gives other modules a project's classes only once it has seen these phases.
        project.addLifecyclePhase("compile");
        project.addLifecyclePhase("test-compile");
        try (InputStream saved = Files.newInputStream(propertiesFile(project))) {
            project.getProperties().load(saved);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Saves a project's properties, since plugins of the build may have set some that surefire's settings use. */
    private static void saveProperties(MavenProject project) throws IOException {
        Properties texts = new Properties();
        for (String name : project.getProperties().stringPropertyNames()) {
            texts.setProperty(name, project.getProperties().getProperty(name));
        }
        Files.createDirectories(propertiesFile(project).getParent());
        try (OutputStream saved = Files.newOutputStream(propertiesFile(project))) {
            texts.store(saved, null);
        }
    }

    private static Path propertiesFile(MavenProject project) {
        return Paths.get(project.getBuild().getDirectory(), "exf.properties");
    }

    private static void adjust(Plugin plugin, MavenProject project, Properties settings) {
        boolean isSurefire = plugin.getArtifactId().equals(SUREFIRE);
        if (isSurefire && OLD_VERSION.matcher(String.valueOf(plugin.getVersion())).matches()) {
            plugin.setVersion(OLDEST_SUREFIRE);
        }
        int number = 0;
        for (PluginExecution execution : plugin.getExecutions()) {
            number++;
            if (plugin.getArtifactId().equals(COMPILER)) {
                adjustCompiler(ownConfiguration(execution), settings);
            } else if (isSurefire) {
                Xpp3Dom configuration = ownConfiguration(execution);
                adjustFork(configuration, project, settings);
                if (settings.containsKey("exf.tests")) {
                    selectTests(configuration, settings, number);
                }
            }
        }
    }

    /** Replaces a plugin's version by the packed one, since another Maven than the author's has other defaults. */
    private static void usePackedVersion(Plugin plugin, File repository) {
        File folder = new File(repository, plugin.getGroupId().replace('.', '/') + "/" + plugin.getArtifactId());
        File[] versions = folder.listFiles(File::isDirectory);
        if (versions != null && versions.length == 1) {
            plugin.setVersion(versions[0].getName());
        }
    }

    /** Keeps warnings and Error Prone from failing a build, and leaves out the tests in exf.uncompiled. */
    private static void adjustCompiler(Xpp3Dom configuration, Properties settings) {
        set(configuration, "failOnWarning", "false");
        remove(configuration, child -> child.getName().equals("jdkToolchain"));
        remove(configuration, BuildAdjuster::isCheckingArgument);
        remove(configuration.getChild("compilerArgs"), BuildAdjuster::isCheckingArgument);
        remove(configuration.getChild("compilerArguments"), child -> child.getName().equals("Werror"));
        Xpp3Dom processors = configuration.getChild("annotationProcessorPaths");
        remove(processors, path -> CHECKER.matcher(valueOf(path.getChild("groupId"), "")).matches());
        if (processors != null && processors.getChildCount() == 0) {
            remove(configuration, child -> child == processors);
        }
        for (String file : listIn(settings, "exf.uncompiled")) {
            if (configuration.getChild("testExcludes") == null) {
                configuration.addChild(new Xpp3Dom("testExcludes"));
            }
            Xpp3Dom exclude = new Xpp3Dom("testExclude");
            exclude.setValue(file);
            configuration.getChild("testExcludes").addChild(exclude);
        }
    }

    private static boolean isCheckingArgument(Xpp3Dom argument) {
        String text = valueOf(argument, "").trim();
        return text.equals("-Werror") || text.startsWith("-Xplugin:ErrorProne");
    }

    /** Has the tests run on Maven's own JDK, without the arguments that a skipped plugin would have filled in. */
    private static void adjustFork(Xpp3Dom configuration, MavenProject project, Properties settings) {
        remove(configuration, child -> Arrays.asList("jvm", "jdkToolchain").contains(child.getName()));
        String fromProperty = settings.getProperty("argLine", project.getProperties().getProperty("argLine", ""));
        Matcher placeholder = PLACEHOLDER.matcher(valueOf(configuration.getChild("argLine"), fromProperty));
        StringBuffer arguments = new StringBuffer("-XX:TieredStopAtLevel=1 -XX:-UsePerfData ");
        while (placeholder.find()) {
            String name = placeholder.group(1);
            boolean isKnown = project.getProperties().containsKey(name) || name.matches("(surefire|settings)\\..*");
            placeholder.appendReplacement(arguments, isKnown ? "$0" : "");
        }
        set(configuration, "argLine", placeholder.appendTail(arguments).toString());
    }

    /** Has surefire run the wanted tests once, fail if one does, and report them under their own names. */
    private static void selectTests(Xpp3Dom configuration, Properties settings, int execution) {
        List<String> renaming = Arrays.asList("statelessTestsetReporter", "reportNameSuffix");
        remove(configuration, child -> renaming.contains(child.getName()));
        set(configuration, "test", settings.getProperty("exf.tests"));
        set(configuration, "reportsDirectory", settings.getProperty("exf.reports") + "/" + execution);
        set(configuration, "rerunFailingTestsCount", "0");
        set(configuration, "skipAfterFailureCount", "0");
        String[] turnedOff = {
            "disableXmlReport", "testFailureIgnore", "trimStackTrace", "failIfNoTests", "failIfNoSpecifiedTests",
            "redirectTestOutputToFile"
        };
        for (String name : turnedOff) {
            set(configuration, name, "false");
        }
    }

    /** Gives an execution a copy of its configuration, which it may share with others, and returns that. */
    private static Xpp3Dom ownConfiguration(PluginExecution execution) {
        Xpp3Dom shared = (Xpp3Dom) execution.getConfiguration();
        Xpp3Dom own = shared == null ? new Xpp3Dom("configuration") : new Xpp3Dom(shared);
        execution.setConfiguration(own);
        return own;
    }

    private static List<String> listIn(Properties settings, String name) {
        List<String> items = new ArrayList<>(Arrays.asList(settings.getProperty(name, "").split(",")));
        items.remove("");
        return items;
    }

    private static String valueOf(Xpp3Dom element, String otherwise) {
        return element == null || element.getValue() == null ? otherwise : element.getValue();
    }

    private static void set(Xpp3Dom configuration, String name, String value) {
        remove(configuration, child -> child.getName().equals(name));
        Xpp3Dom child = new Xpp3Dom(name);
        child.setValue(value);
        configuration.addChild(child);
    }

    private static void remove(Xpp3Dom parent, Predicate<Xpp3Dom> isUnwanted) {
        for (int index = parent == null ? -1 : parent.getChildCount() - 1; index >= 0; index--) {
            if (isUnwanted.test(parent.getChild(index))) {
                parent.removeChild(index);
            }
        }
    }
}
