<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.agenticsandbox</groupId>
    <artifactId>agentic-sandbox-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>vm-images</artifactId>
  <description>All that runs inside a sandbox: the agent, the interpreters and the image definition.</description>

  <build>
    <resources>
      <resource>
        <directory>src/main/guest</directory>
        <targetPath>io/agenticsandbox/guest/files</targetPath>
        <excludes>
          <exclude>**/__pycache__/**</exclude>
        </excludes>
      </resource>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
    </resources>
  </build>
</project>
