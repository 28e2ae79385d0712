<Policy xmlns="urn:oasis:names:tc:xacml:3.0:core:schema:wd-17" PolicyId="urn:abm-fair:1:rules" Version="1.0" RuleCombiningAlgId="urn:oasis:names:tc:xacml:3.0:rule-combining-algorithm:deny-overrides">
  <Target/>
  <Rule RuleId="R1" Effect="Deny">
    <Description>A lender must not consider a prohibited basis in deciding on a loan.</Description>
    <Target>
      <AnyOf>
        <AllOf>
          <Match MatchId="urn:oasis:names:tc:xacml:1.0:function:string-equal">
            <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">race</AttributeValue>
            <AttributeDesignator Category="urn:oasis:names:tc:xacml:3.0:attribute-category:resource" AttributeId="urn:abm-fair:1:attribute" DataType="http://www.w3.org/2001/XMLSchema#string" MustBePresent="false"/>
          </Match>
        </AllOf>
        <AllOf>
          <Match MatchId="urn:oasis:names:tc:xacml:1.0:function:string-equal">
            <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">religion</AttributeValue>
            <AttributeDesignator Category="urn:oasis:names:tc:xacml:3.0:attribute-category:resource" AttributeId="urn:abm-fair:1:attribute" DataType="http://www.w3.org/2001/XMLSchema#string" MustBePresent="false"/>
          </Match>
        </AllOf>
        <AllOf>
          <Match MatchId="urn:oasis:names:tc:xacml:1.0:function:string-equal">
            <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">sex</AttributeValue>
            <AttributeDesignator Category="urn:oasis:names:tc:xacml:3.0:attribute-category:resource" AttributeId="urn:abm-fair:1:attribute" DataType="http://www.w3.org/2001/XMLSchema#string" MustBePresent="false"/>
          </Match>
        </AllOf>
        <AllOf>
          <Match MatchId="urn:oasis:names:tc:xacml:1.0:function:string-equal">
            <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">social_class</AttributeValue>
            <AttributeDesignator Category="urn:oasis:names:tc:xacml:3.0:attribute-category:resource" AttributeId="urn:abm-fair:1:attribute" DataType="http://www.w3.org/2001/XMLSchema#string" MustBePresent="false"/>
          </Match>
        </AllOf>
      </AnyOf>
    </Target>
    <Condition>
      <Apply FunctionId="urn:oasis:names:tc:xacml:1.0:function:not">
        <Apply FunctionId="urn:oasis:names:tc:xacml:1.0:function:string-at-least-one-member-of">
          <AttributeDesignator Category="urn:oasis:names:tc:xacml:3.0:attribute-category:resource" AttributeId="urn:abm-fair:1:field" DataType="http://www.w3.org/2001/XMLSchema#string" MustBePresent="false"/>
          <Apply FunctionId="urn:oasis:names:tc:xacml:1.0:function:string-bag">
            <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">programme</AttributeValue>
          </Apply>
        </Apply>
      </Apply>
    </Condition>
    <AdviceExpressions>
      <AdviceExpression AdviceId="urn:abm-fair:1:details" AppliesTo="Deny">
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:exception">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">unless the law requires it</AttributeValue>
        </AttributeAssignmentExpression>
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:tolerance">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#double">0.02</AttributeValue>
        </AttributeAssignmentExpression>
      </AdviceExpression>
    </AdviceExpressions>
  </Rule>
  <Rule RuleId="R2" Effect="Permit">
    <Description>The approval rate of either sex must be at least four-fifths of the other’s.</Description>
    <ObligationExpressions>
      <ObligationExpression ObligationId="urn:abm-fair:1:parity" FulfillOn="Permit">
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:attributes">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">sex</AttributeValue>
        </AttributeAssignmentExpression>
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:threshold">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#double">0.8</AttributeValue>
        </AttributeAssignmentExpression>
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:compares">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">outcomes</AttributeValue>
        </AttributeAssignmentExpression>
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:among">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">applied</AttributeValue>
        </AttributeAssignmentExpression>
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:favoured">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">approved</AttributeValue>
        </AttributeAssignmentExpression>
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:window">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#double">28.0</AttributeValue>
        </AttributeAssignmentExpression>
      </ObligationExpression>
    </ObligationExpressions>
  </Rule>
  <Rule RuleId="§ 3" Effect="Permit">
    <Description></Description>
    <Target>
      <AnyOf>
        <AllOf>
          <Match MatchId="urn:oasis:names:tc:xacml:1.0:function:string-equal">
            <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">a special programme</AttributeValue>
            <AttributeDesignator Category="urn:oasis:names:tc:xacml:3.0:attribute-category:resource" AttributeId="urn:abm-fair:1:term" DataType="http://www.w3.org/2001/XMLSchema#string" MustBePresent="false"/>
          </Match>
        </AllOf>
      </AnyOf>
    </Target>
    <AdviceExpressions>
      <AdviceExpression AdviceId="urn:abm-fair:1:details" AppliesTo="Permit">
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:refers_to">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">a special programme</AttributeValue>
        </AttributeAssignmentExpression>
        <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:fields">
          <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">programme</AttributeValue>
        </AttributeAssignmentExpression>
      </AdviceExpression>
    </AdviceExpressions>
  </Rule>
  <AdviceExpressions>
    <AdviceExpression AdviceId="urn:abm-fair:1:details" AppliesTo="Deny">
      <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:draft">
        <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#boolean">true</AttributeValue>
      </AttributeAssignmentExpression>
      <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:on_access">
        <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">block</AttributeValue>
      </AttributeAssignmentExpression>
      <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:field">
        <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">hired</AttributeValue>
      </AttributeAssignmentExpression>
      <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:records">
        <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">none</AttributeValue>
      </AttributeAssignmentExpression>
      <AttributeAssignmentExpression AttributeId="urn:abm-fair:1:vocabulary">
        <AttributeValue DataType="http://www.w3.org/2001/XMLSchema#string">{"social_class": {"terms": ["social class"], "names": ["socioeconomic*"], "codes": ["ses"], "values": ["working class"], "unless": ["ticket"]}}</AttributeValue>
      </AttributeAssignmentExpression>
    </AdviceExpression>
  </AdviceExpressions>
</Policy>
