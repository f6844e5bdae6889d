<tool id="escore_conserve" name="E-score conserve" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds conserved residues from one sequence</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="about" operation="operation_0448"/>
    <command detect_errors="exit_code"><![CDATA[
        @PREPARE@
        #if $protein.given != 'structure'
            ln -s '$protein.input' sequences &&
        #end if
        #if $protein.given != 'sequences'
            ln -s '$protein.structure' structure &&
        #end if
        #if $advanced.msa
            ln -s '$advanced.msa' alignment &&
        #end if
        #if $advanced.gff
            ln -s '$advanced.gff' features &&
        #end if
        escore conserve
            #if $protein.given != 'structure'
                sequences
            #end if
            #if $protein.given != 'sequences'
                --structure structure --structure-output coloured
            #end if
            #if $advanced.msa
                --msa alignment
            #end if
            #if $advanced.gff
                --gff features
            #end if
            #if 'picture' in $extras
                --plot picture.png
            #end if
            #if 'genpept' in $extras
                --also-genpept annotated.gp
            #end if
            #if 'gff3' in $extras
                --also-gff3 conserved.gff3
            #end if
            --threshold '$advanced.threshold'
            $advanced.allow_nucleotides
            @VECTORS@
            --output table.tsv
    ]]></command>
    <inputs>
        <conditional name="protein">
            <param name="given" type="select" label="I have">
                <option value="sequences" selected="true">Protein sequences</option>
                <option value="both">Protein sequences, and a structure to colour</option>
                <option value="structure">Only a structure</option>
            </param>
            <when value="sequences">
                <expand macro="proteins"/>
            </when>
            <when value="both">
                <expand macro="proteins"/>
                <param argument="--structure" type="data" format="pdb,cif" label="Structure" help="PDB or mmCIF. Chains are matched to the sequences by alignment."/>
            </when>
            <when value="structure">
                <param argument="--structure" type="data" format="pdb,cif" label="Structure" help="PDB or mmCIF."/>
            </when>
        </conditional>
        <expand macro="model_or_embeddings"/>
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Besides the table, make">
            <option value="picture" selected="true">A picture of the first twelve proteins</option>
            <option value="genpept">GenPept records, with the conserved sites as features</option>
            <option value="gff3">GFF3 of the conserved sites and regions</option>
        </param>
        <expand macro="advanced">
            <param argument="--threshold" type="float" min="0" max="1" value="0.5" label="Call a residue conserved above"/>
            <param argument="--msa" type="data" format="fasta,a3m,clustal,stockholm" optional="true" label="An alignment that holds the protein" help="Its own conservation is set beside the prediction."/>
            <param argument="--gff" type="data" format="gff3,gff" optional="true" label="Domains and other features to draw"/>
            <expand macro="nucleotides"/>
        </expand>
    </inputs>
    <outputs>
        <data name="table" format="tabular" from_work_dir="table.tsv" label="${tool.name} on ${on_string}: table">
            <expand macro="columns" names="id,position,residue,conservation,grade,msa_conservation"/>
        </data>
        <data name="picture" format="png" from_work_dir="picture.png" label="${tool.name} on ${on_string}: picture">
            <filter>extras and 'picture' in extras</filter>
        </data>
        <data name="genpept" format="genbank" from_work_dir="annotated.gp" label="${tool.name} on ${on_string}: GenPept">
            <filter>extras and 'genpept' in extras</filter>
        </data>
        <data name="gff3" format="gff3" from_work_dir="conserved.gff3" label="${tool.name} on ${on_string}: GFF3">
            <filter>extras and 'gff3' in extras</filter>
        </data>
        <data name="coloured" format_source="protein|structure" from_work_dir="coloured" label="${tool.name} on ${on_string}: coloured structure">
            <filter>protein['given'] != 'sequences'</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="4">
            <conditional name="protein">
                <param name="given" value="sequences"/>
                <param name="input" value="thioredoxin.fa"/>
            </conditional>
            <expand macro="test_model"/>
            <param name="extras" value="picture,genpept,gff3"/>
            <section name="advanced">
                <param name="msa" value="reference.fa"/>
            </section>
            <output name="table" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="110"/>
                    <has_line_matching expression="sp\|P0AA25\|THIO_ECOLI\t33\tC\t0\.[5-9]\d+\t[89]\t0\.\d+"/>
                </assert_contents>
            </output>
            <expand macro="test_picture"/>
            <output name="genpept" ftype="genbank">
                <assert_contents>
                    <has_text_matching expression="Site +33\n"/>
                </assert_contents>
            </output>
            <output name="gff3" ftype="gff3">
                <assert_contents>
                    <has_text text="polypeptide_conserved_region&#009;33&#009;33"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <conditional name="protein">
                <param name="given" value="structure"/>
                <param name="structure" value="straight_chain.cif" ftype="cif"/>
            </conditional>
            <expand macro="test_model"/>
            <param name="extras" value_json="[]"/>
            <output name="coloured" ftype="cif">
                <assert_contents>
                    <has_text text="_atom_site.B_iso_or_equiv"/>
                    <not_has_text text="99.99"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="protein">
                <param name="given" value="both"/>
                <param name="input" value="glutaredoxin.fa"/>
                <param name="structure" value="straight_chain.pdb" ftype="pdb"/>
            </conditional>
            <expand macro="test_model"/>
            <assert_stderr>
                <has_text text="Error: No chain of structure is the same protein as a sequence given."/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
Predicts how conserved each residue is across its family, from the one sequence: there is no
database search. Give whole proteins, not domains cut from them.

**Example**, a row of the table, with made-up numbers::

    id     position  residue  conservation  grade
    THIO   33        C        0.81          9

**Reading the result.** *conservation* runs from 0 to 1, and over 0.5 counts as conserved. *grade*
runs from 1 (variable) to 9 (conserved) within each protein, as in ConSurf. In the coloured
structure each atom's B-factor is 100 times its score, and 0 where it has none: choose to colour
by B-factor in Mol\*, PyMOL or ChimeraX.
    ]]></help>
    <expand macro="citations"/>
</tool>
