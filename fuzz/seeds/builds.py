"""Seeds for poms, for what compilers print, and for the lines of Go's probe."""

POMS = [
    b"""<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
<parent><groupId>shop</groupId><version>1.0</version></parent>
<artifactId>tax</artifactId>
<description>Adds tax</description>
<!-- a comment -->
<properties><java.version>1.8</java.version><level>17</level></properties>
<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId>
<configuration><release>${level}</release></configuration>
</plugin></plugins></build>
<modules><module>core</module></modules>
</project>""",
    b"""<!DOCTYPE project [<!ENTITY group "shop">]>
<project><groupId>&group;</groupId><artifactId>all</artifactId><version>${revision}</version>
<profiles><profile><modules>
<module>./core/pom.xml</module>
<module>../core</module>
</modules></profile></profiles>
</project>""",
]

COMPILER_OUTPUTS = [
    b"[ERROR] /work/src/test/java/TaxTest.java:[12,5] cannot find symbol\n[ERROR]   symbol:   method add(int)\n",
    b"src/Tax.java:3: error: package shop does not exist\nsrc/Tax.java:4: error: add() has private access in Tax\n",
    b"a.c:3:5: error: 'add' undeclared\n/usr/bin/ld: a.c:7:(.text+0x1): undefined reference to `add'\n",
    b"# example.org/calc\n./a_test.go:5:2: undefined: calc.Add\n",
    b"./a_test.go:6: not enough arguments in call to Add\n\thave ()\n",
]

GO_LINES = [
    b"\n".join(b" ".join([kind, *(field.hex().encode() for field in fields)]) for kind, *fields in messages)
    for messages in (
        [[b"begin", b"TestAdd"], [b"start", b"TestAdd", b""], [b"finish", b"TestAdd", b"passed", b""], [b"end"]],
        [
            [b"begin", b"TestAdd"],
            [b"start", b"TestAdd", b""],
            [b"start", b"TestAdd/\xff", b"TestAdd"],
            [b"finish", b"TestAdd/\xff", b"skipped", b"\xed\xa0\x80"],
            [b"fail", b"TestAdd", b"not \xfe", b"/work/\xff.go", b"12", b"calc.\xc3"],
            [b"finish", b"TestAdd", b"failed", b""],
            [b"end"],
        ],
        [[b"begin", b"TestAdd"], [b"start", b"TestAdd", b""], [b"missing", b"Add\xff"]],
    )
]
